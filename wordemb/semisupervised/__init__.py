"""Unlabelled data as a regulariser: neighbours are pulled together in a network, and other pairs pushed apart."""

from wordemb.semisupervised.classifier import EmbeddingClassifier
from wordemb.semisupervised.images import warp_images
from wordemb.semisupervised.loss import embedding_loss
from wordemb.semisupervised.pairs import knn_pairs, sequence_pairs
from wordemb.semisupervised.regularizer import EmbeddingRegularizer
from wordemb.semisupervised.training import network_outputs, train_network

__all__ = [
    "EmbeddingClassifier",
    "EmbeddingRegularizer",
    "embedding_loss",
    "knn_pairs",
    "network_outputs",
    "sequence_pairs",
    "train_network",
    "warp_images",
]
