"""The report of one or more runs: one offline HTML file, or Markdown."""
