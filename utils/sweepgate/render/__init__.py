"""Text for people: terminal tables, Markdown and the HTML report."""
