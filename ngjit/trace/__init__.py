"""Running the user's function on stand-ins for its arrays, which record MLIR as they are used."""
