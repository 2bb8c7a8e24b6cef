"""Making a fixed batch dynamic.

Each value that depends on the samples has the batch somewhere in its shape. A rule lists the places at which its
operator treats every sample by itself, and how to mend the node for each. A search then gives every value one place.
Whatever it chooses, each sample gets the result that it got alone, so the choice affects only how plain the graph is.
"""
