"""From measurements to verdicts. A user's contrasts and a study's claims are judged alike."""
