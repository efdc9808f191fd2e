"""The command. Only this layer prints and exits."""
