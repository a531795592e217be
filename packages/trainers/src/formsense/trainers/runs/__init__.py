"""The run folder that training leaves."""
