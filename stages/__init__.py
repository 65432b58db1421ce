"""The pipeline's stages. Each reads its settings, calls the library and writes files."""
