//! The marks by which exporters cancel an event in its title alone.

use super::text::searchable;

/// Outlook puts one of these and a colon before the title, in the organiser's language.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "canceled", "cancelled",                          // English
    "تم الإلغاء",                                      // Arabic
    "cancel·lat", "cancel·lada",                      // Catalan
    "已取消",                                         // Chinese
    "otkazano",                                       // Croatian, Serbian
    "zrušeno", "zrušené",                             // Czech, Slovak
    "aflyst", "annulleret",                           // Danish
    "geannuleerd",                                    // Dutch
    "tühistatud",                                     // Estonian
    "peruutettu",                                     // Finnish
    "annulé", "annulée",                              // French
    "abgesagt",                                       // German
    "ακυρώθηκε",                                      // Greek
    "בוטל", "מבוטל",                                  // Hebrew
    "lemondva", "visszavonva",                        // Hungarian
    "dibatalkan",                                     // Indonesian, Malay
    "annullato", "annullata",                         // Italian
    "キャンセル済み",                                 // Japanese
    "취소됨",                                         // Korean
    "atcelts", "atcelta",                             // Latvian
    "atšaukta",                                       // Lithuanian
    "avlyst", "annullert",                            // Norwegian
    "anulowano", "anulowane", "odwołano", "odwołane", // Polish
    "anulat", "anulată",                              // Romanian
    "отменено", "отменена",                           // Russian, Bulgarian
    "preklicano",                                     // Slovenian
    "cancelado", "cancelada",                         // Spanish, Portuguese
    "inställt", "inställd", "avbokat", "avbokad",     // Swedish
    "ยกเลิกแล้ว",                                        // Thai
    "i\u{307}ptal edildi",                            // Turkish, whose İ keeps its dot
    "скасовано",                                      // Ukrainian
    "đã hủy",                                         // Vietnamese
];

/// Stud.IP puts one of these after the title.
const SUFFIXES: [&str; 3] = ["(fällt aus)", "(cancelled)", "(canceled)"];

/// The same words anywhere else are the subject of a class.
pub(super) fn is_marked(title: &str) -> bool {
    let title = searchable(title);
    let prefix = title.split_once([':', '：']);
    prefix.is_some_and(|(prefix, _)| PREFIXES.contains(&prefix.trim_end()))
        || SUFFIXES.iter().any(|suffix| title.ends_with(suffix))
}
