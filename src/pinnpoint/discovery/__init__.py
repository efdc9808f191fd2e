"""The search for formulas: propose, refit through a method, and rank."""
