"""What pyproject.toml cannot say: compile the engine, and carry the top-level resources."""

from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup
from setuptools.command.build_py import build_py

# `pww export` copies all of the bundled firmware, so leave out what ESP-IDF or an editor adds.
RESOURCES = (
    "config.yaml",
    "systemd/*.service",
    "firmware/CMakeLists.txt",
    "firmware/README.md",
    "firmware/partitions.csv",
    "firmware/sdkconfig.defaults",
    "firmware/main/*.[ch]",
    "firmware/main/CMakeLists.txt",
    "firmware/main/Kconfig.projbuild",
    "firmware/components/pww/*.c",
    "firmware/components/pww/include/*.h",
    "firmware/components/pww/CMakeLists.txt",
    "firmware/components/pww/idf_component.yml",
    "firmware/esphome/*.yaml",
    "firmware/esphome/*.j2",
    "firmware/esphome/component/*.py",
    "firmware/esphome/component/*.cpp",
    "firmware/esphome/component/*.h",
)


def resources() -> list[str]:
    return sorted(str(path) for pattern in RESOURCES for path in Path().glob(pattern))


class BuildWithResources(build_py):
    def get_source_files(self) -> list[str]:
        """What goes into the source package."""
        return [*super().get_source_files(), *resources()]

    def run(self) -> None:
        super().run()
        for source in resources():
            target = Path(self.build_lib, "pww", "bundled", source)
            self.mkpath(str(target.parent))
            self.copy_file(source, str(target))


# pip builds inside the checkout, where a lasting build/ would carry files that have since been
# deleted into the next install.
with TemporaryDirectory(prefix="pwwd-build-") as scratch:
    setup(
        cffi_modules=["pww/engine/build.py:builder"],
        cmdclass={"build_py": BuildWithResources},
        options={
            "bdist_wheel": {"py_limited_api": "cp314"},
            "build": {"build_base": scratch},
            "egg_info": {"egg_base": scratch},
        },
    )
