# A 6 MP camera behind a lens 78 degrees wide, with barrel distortion, as ROS camera_info.
image_width: 3072
image_height: 2048
camera_name: wide_6mp
camera_matrix:
  rows: 3
  cols: 3
  data: [1900, 0, 1535.5, 0, 1900, 1023.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.28, 0.09, 0.0004, -0.0002, -0.012]
