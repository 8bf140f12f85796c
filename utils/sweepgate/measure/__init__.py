"""Prompts, load, accuracy and power, against any OpenAI-style endpoint."""
