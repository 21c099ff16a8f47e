use schoolbell_timetable::{CalendarError, EventFault};

use crate::{calendar, select, shown};

fn clean() -> String {
    calendar(&[
        "SUMMARY:Visão\\, lab &amp; exam | DTSTART;TZID=Europe/Lisbon:20270712T100000 | DURATION:PT1H",
    ])
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = clean();
    let marked = format!("\u{feff}{clean}");
    let mut folded = clean.clone().into_bytes();
    let inside_a_character = clean.find('ã').unwrap() + 1;
    folded.splice(inside_a_character..inside_a_character, *b"\r\n\t");
    let saved: [(&str, Vec<u8>); 15] = [
        ("clean", clean.clone().into()),
        ("byte-order mark", marked.clone().into()),
        ("LF", clean.replace("\r\n", "\n").into()),
        ("CR", clean.replace("\r\n", "\r").into()),
        ("blank lines", clean.replace("\r\n", "\r\n\r\n").into()),
        ("trailing blanks", clean.replace("\r\n", "  \r\n").into()),
        (
            "indented",
            format!("  {}", clean.replace("\r\n", "\n  ")).into(),
        ),
        (
            "lower case",
            clean.to_lowercase().replace("vis", "Vis").into(),
        ),
        (
            "Latin-1",
            clean.chars().map(|c| u8::try_from(c).unwrap()).collect(),
        ),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("fold in a character", folded),
        (
            "stray line",
            clean
                .replace("DURATION", "room changed\r\nCREATED:?\r\nDURATION")
                .into(),
        ),
        (
            "page after the end",
            format!("{}<html>Error</html>", clean.trim_end()).into(),
        ),
        (
            "dashes and colons",
            clean
                .replace("20270712T100000", "2027-07-12T10:00:00")
                .into(),
        ),
    ];
    for (how, bytes) in saved {
        let selection = select(bytes).unwrap_or_else(|error| panic!("{how}: {error}"));
        assert_eq!(shown(&selection), ["07-12 09:00-10:00"], "{how}");
        assert_eq!(
            selection.occurrences[0].title.as_deref(),
            Some("Visão, lab & exam"),
            "{how}"
        );
    }
}

#[test]
fn calendars_joined_into_one_file_are_all_read() {
    assert_eq!(
        shown(&select(format!("{0}\u{feff}{0}", clean())).unwrap()).len(),
        2
    );
}

#[test]
fn what_is_not_a_whole_calendar_is_refused() {
    let clean = clean();
    let refusal = |text: &str| select(text).unwrap_err();
    assert_eq!(refusal(" \n"), CalendarError::Blank);
    assert_eq!(
        refusal("<!DOCTYPE html><title>Log in</title>"),
        CalendarError::WebPage
    );
    assert_eq!(
        refusal("Invalid authentication"),
        CalendarError::NotACalendar
    );
    for end in "BEGIN:VCALENDAR".len()..clean.trim_end().len() {
        assert_eq!(
            select(&clean.as_bytes()[..end]),
            Err(CalendarError::CutShort),
            "{end}"
        );
    }
}

#[test]
fn an_event_left_open_does_not_swallow_the_next() {
    let file = clean().replace(
        "BEGIN:VEVENT",
        "BEGIN:VEVENT\r\nSUMMARY:Open\r\nBEGIN:VEVENT",
    );
    let selection = select(file).unwrap();
    assert_eq!(shown(&selection), ["07-12 09:00-10:00"]);
    assert_eq!(selection.report.faults[0].fault, EventFault::NotEnded);
}

#[test]
fn a_description_cut_inside_a_character_spoils_no_title_and_moves_no_line() {
    let file = clean().replace("DURATION", "DESCRIPTION:Sala\r\n  de revis~\r\nDURATION");
    let file = file.replace(
        "END:VCALENDAR",
        "BEGIN:VEVENT\r\nEND:VEVENT\r\nEND:VCALENDAR",
    );
    let cut = |byte| if byte == b'~' { 0xC3 } else { byte };
    let mut bytes: Vec<_> = file.bytes().map(cut).collect();
    let inside_a_character = file.find('ã').unwrap() + 1;
    bytes.splice(inside_a_character..inside_a_character, *b"\r\n ");
    let selection = select(bytes).unwrap();
    assert_eq!(
        selection.occurrences[0].title.as_deref(),
        Some("Visão, lab & exam")
    );
    assert_eq!(selection.report.faults[0].line, 11);
}

#[test]
fn a_title_in_a_code_page_other_than_the_western_one_is_read() {
    let title = "Лабораторная работа по машинному обучению";
    let file = calendar(&[&format!(
        "SUMMARY:{title} | DTSTART:20270712T100000Z | DURATION:PT1H"
    )]);
    let windows_1251 = |c: char| match u32::from(c) {
        letter @ 0x410..=0x44F => u8::try_from(letter - 0x350).unwrap(),
        ascii => u8::try_from(ascii).unwrap(),
    };
    let selection = select(file.chars().map(windows_1251).collect::<Vec<_>>()).unwrap();
    assert_eq!(selection.occurrences[0].title.as_deref(), Some(title));
}

#[test]
fn one_western_letter_is_not_taken_for_another_scripts() {
    for title in ["naïve", "£5", "µs", "così"] {
        let file = clean().replace("Visão\\, lab &amp; exam", title);
        let latin_1: Vec<_> = file.chars().map(|c| u8::try_from(c).unwrap()).collect();
        let selection = select(latin_1).unwrap();
        assert_eq!(selection.occurrences[0].title.as_deref(), Some(title));
    }
}
