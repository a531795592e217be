"""Does a model of texts about a hidden world learn what the connectives mean?"""
