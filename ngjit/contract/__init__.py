"""What the compiler and the runtime agree on: a trace's assumptions and a program's ABI."""
