"""Minimal cognition: the small model agents on which CTRNNs are classically studied."""
