"""People exercising before a camera, as a pose estimator reports them."""
