"""Boosted trees and forests, which take categories and missing values as they are."""
