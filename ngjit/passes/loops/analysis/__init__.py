"""What can be proved of the integers and the accesses in a user's loop."""
