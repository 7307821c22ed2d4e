//! `patterns`: EMP pattern files.
