//! The one place where the bytes of a user's file become text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// The detector takes a country's domain as its hint. Without a Western one, a file whose only
/// letter beyond ASCII is the `ï` of "naïve" is read as Baltic.
const WESTERN: &[u8] = b"de";

/// Reads UTF-8, UTF-16 with a byte-order mark, or a legacy code page, as a browser does.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let encoding = detector.guess(Some(WESTERN), Utf8Detection::Allow);
    encoding.decode(bytes).0
}
