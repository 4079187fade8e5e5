tenon_add_plugin(example_ops hard_swish.cpp interp.cpp yolo_box.cpp HOSTS ${TENON_HOSTS})
