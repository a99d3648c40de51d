"""The interior-point method, on a thin factor or on the whole kernel matrix."""
