"""An interval of the genome: one figure, and a module for each kind of track."""
