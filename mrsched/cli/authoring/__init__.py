"""For a policy's author: starter files, a list of the policies, and a search for defects."""
