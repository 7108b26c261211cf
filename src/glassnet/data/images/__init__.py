"""Image files, arrays and folders: their readers, geometry, corruptions and near-duplicates."""
