"""Multiple alignments: from MAF text to chunks of observations."""
