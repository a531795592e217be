"""The attitude study: is a contrafactive harder to learn than a factive?"""
