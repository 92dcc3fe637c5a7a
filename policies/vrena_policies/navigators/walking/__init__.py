"""The navigators' forms for arenas in which players walk."""
