"""The science and the file readers, one subpackage per method. Never imports Dash."""
