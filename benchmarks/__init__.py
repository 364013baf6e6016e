"""Measurements behind the figures in docs/. They read the published data from CONATLAS_MIRROR."""
