name: napari-aam
display_name: AAM
contributions:
  commands: []
