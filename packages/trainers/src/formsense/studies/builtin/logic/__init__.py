"""The logic study: does a language model tell AND from OR?"""
