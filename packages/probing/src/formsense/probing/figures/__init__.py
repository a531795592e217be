"""Figures for papers. Each function draws on `ax`, or on a new figure, and returns the figure.

Nothing here touches pyplot or its global state, and matplotlib is imported only when something is drawn.
"""
