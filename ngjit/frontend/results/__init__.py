"""What leaves a call: its value or exception, and its changes to outside objects."""
