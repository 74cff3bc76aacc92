"""What names mean: scopes, types and their layout, templates and overloads."""
