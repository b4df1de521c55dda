# Lets Home Assistant's add-on store take this repository by its URL.
name: pwwd
