"""RTTM, TextGrids and tables of turns."""
