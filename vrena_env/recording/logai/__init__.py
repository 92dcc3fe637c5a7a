"""The JSON files of Sercan Altundaş's Log AI tool for Unity."""
