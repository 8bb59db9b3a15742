from setuptools import setup

setup(name="tax", version="1.0", packages=["tax"], install_requires=["inflection"])
