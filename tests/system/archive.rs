//! Actions' output after their worker is gone.
