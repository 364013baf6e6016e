"""What every part needs: assemblies, chromosomes, intervals, cells of text, progress and workers."""
