"""The changelog's entries: reading them, finding the new ones, writing them and resolving conflicts."""
