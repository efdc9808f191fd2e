"""What users get."""
