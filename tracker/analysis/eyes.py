"""Each eye alone, at the picture's full resolution."""

EYE_SIZE = (48, 32)  # pixels of an eye's crop
EYE_STEP = 0.0117  # face-window units for each of those pixels: about 1 mm
EYE_FOLD = 2
# What the network gives for a right eye. Places are from the crop's centre, in units of EYE_UNIT pixels.
IRIS, GAZE, GAP, LIDS, EYE_OUTPUTS = slice(0, 2), slice(2, 5), 5, slice(6, 9), 9  # LIDS: blink, squint, wide
EYE_UNIT = 8.0
