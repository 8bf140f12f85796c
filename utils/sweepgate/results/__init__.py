"""Records, run folders, history and its stores. It holds no statistics and no text for people."""
