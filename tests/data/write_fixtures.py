"""Writes fixtures/: tiny files from NumPy and Pillow, and what those libraries read from them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

FOLDER = Path(__file__).parent / "fixtures"
ORIENTATION_TAG = 0x0112


def write_arrays():
    ramp = np.arange(24).reshape(2, 3, 4)
    np.save(FOLDER / "f32.npy", ramp.astype("<f4"))
    np.save(FOLDER / "fortran-big-f64.npy", np.asfortranarray(ramp.astype(">f8")))
    np.save(FOLDER / "objects.npy", np.array([{}], dtype=object))
    np.save(FOLDER / "complex.npy", np.zeros(1, np.complex64))
    with (FOLDER / "version3-i16.npy").open("wb") as file:
        np.lib.format.write_array(file, ramp.astype(">i2"), version=(3, 0))
    # NumPy writes every entry with ZIP64 headers.
    np.savez_compressed(
        FOLDER / "compressed.npz", rows=ramp.astype("f2"), columns=np.asfortranarray(ramp)
    )


def picture(width, height):
    """Smooth but for one edge, and without symmetry."""
    y, x = np.mgrid[0:height, 0:width]
    waves = 128 + 100 * np.sin(x / 5 + y / 3)
    channels = [255 * x / width, waves, np.where(3 * y < height + x, 30, 220)]
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))


def write_images():
    small = picture(11, 7)
    expected = {}

    def save(name, image, **options):
        image.save(FOLDER / name, **options)
        with Image.open(FOLDER / name) as saved:
            expected[name] = np.asarray(ImageOps.exif_transpose(saved).convert("RGB"))

    def turned(code):
        exif = Image.Exif()
        exif.endian = "<" if code % 2 else ">"
        exif[ORIENTATION_TAG] = code
        return exif

    save("rgb.jpg", small)
    save("progressive.jpg", small, progressive=True)
    save("gray.jpg", small.convert("L"))
    cmyk = Image.merge("CMYK", (*small.split(), small.convert("L").point(lambda v: v // 2)))
    save("cmyk.jpg", cmyk)
    save("turned-6.jpg", small, exif=turned(6))
    save("rgb.png", small)
    save("palette.png", small.quantize(4), transparency=0)
    save("alpha.png", Image.merge("RGBA", (*small.split(), small.convert("L"))))
    save("gray-alpha.png", small.convert("LA"))
    save("one-bit.png", small.convert("1"))
    save("rgb.bmp", small)
    save("palette.bmp", small.quantize(4))
    for code in range(2, 9):
        save(f"turned-{code}.png", small.resize((3, 2)), exif=turned(code))

    # Pillow clips 16-bit values where it should scale them, so it is no oracle for this one.
    gray = small.convert("L")
    Image.fromarray(np.asarray(gray).astype(np.uint16) * 257).save(FOLDER / "sixteen-bit.png")
    expected["sixteen-bit.png"] = np.asarray(gray.convert("RGB"))
    np.savez_compressed(FOLDER / "decoded.npz", **expected)


def write_resized():
    source = picture(60, 40)
    source.save(FOLDER / "wide.png")
    bilinear = Image.Resampling.BILINEAR
    letterbox = Image.new("RGB", (24, 24), (114, 114, 114))
    letterbox.paste(source.resize((24, 16), bilinear))
    np.savez_compressed(
        FOLDER / "resized.npz",
        shrunk=source.resize((23, 17), bilinear),
        widened=source.resize((75, 12), bilinear),
        crop=source.resize((24, 16), bilinear).crop((4, 0, 20, 16)),
        letterbox=letterbox,
        gray=source.convert("L"),
    )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_arrays()
    write_images()
    write_resized()
