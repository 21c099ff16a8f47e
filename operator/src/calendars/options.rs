use std::path::PathBuf;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Certificate, Url};

use super::fetch::Fetcher;
use super::guard::{AllowedHost, Guard};
use crate::durations::period;

#[derive(Debug, Clone, clap::Args)]
#[group(id = "calendars")]
#[command(next_help_heading = "Calendar feeds")]
pub struct Options {
    /// How often each feed is fetched
    #[arg(long = "feed-refresh", env = "SCHOOLBELL_FEED_REFRESH", value_name = "DURATION", default_value = "15m", value_parser = period)]
    pub(super) refresh: Duration,

    /// The longest that one fetch may take, redirects included
    #[arg(long = "feed-timeout", env = "SCHOOLBELL_FEED_TIMEOUT", value_name = "DURATION", default_value = "30s", value_parser = period)]
    timeout: Duration,

    /// A name, *.domain, address or CIDR range that feeds may come from though it is not public
    #[arg(
        long = "feed-allow-host",
        env = "SCHOOLBELL_FEED_ALLOW_HOSTS",
        value_name = "HOST",
        value_delimiter = ','
    )]
    allowed_hosts: Vec<AllowedHost>,

    /// Certificate authorities to trust for feeds beside the system's, as PEM
    #[arg(
        long = "feed-ca-file",
        env = "SCHOOLBELL_FEED_CA_FILE",
        value_name = "FILE"
    )]
    ca_file: Option<PathBuf>,

    /// The same as text, which is how the chart gives them
    #[arg(
        long = "feed-ca",
        env = "SCHOOLBELL_FEED_CA",
        value_name = "PEM",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    ca: Option<String>,

    /// A proxy for feeds alone [default: those of the usual environment variables]
    #[arg(long = "feed-proxy", env = "SCHOOLBELL_FEED_PROXY", value_name = "URL", hide_env_values = true, value_parser = proxy)]
    proxy: Option<Url>,

    /// The hosts that --feed-proxy is not used for
    #[arg(
        long = "feed-no-proxy",
        env = "SCHOOLBELL_FEED_NO_PROXY",
        value_name = "HOSTS",
        default_value = "",
        hide_default_value = true
    )]
    no_proxy: String,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("cannot read --feed-ca-file {}", .0.display())]
    ReadAuthorities(PathBuf, #[source] std::io::Error),
    #[error("{0} has no certificate; give it PEM text, from its BEGIN CERTIFICATE line on")]
    NoAuthorities(&'static str),
    #[error("cannot set up the client for feeds; check --feed-proxy and --feed-ca-file")]
    BuildClient(#[source] reqwest::Error),
}

fn proxy(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("use an address such as http://proxy.example:3128")
}

impl Options {
    pub fn check(&self) -> Result<(), SetupError> {
        self.fetcher().map(drop)
    }

    pub(super) fn fetcher(&self) -> Result<Fetcher, SetupError> {
        let proxies = match &self.proxy {
            Some(proxy) => Matcher::builder()
                .all(proxy.to_string())
                .no(&self.no_proxy)
                .build(),
            None => Matcher::from_env(),
        };
        let guard = Guard::allowing(&self.allowed_hosts);
        Fetcher::new(guard, proxies, &self.authorities()?, self.timeout)
            .map_err(SetupError::BuildClient)
    }

    fn authorities(&self) -> Result<Vec<Certificate>, SetupError> {
        let certificates = |pem: &[u8], setting| {
            let found = Certificate::from_pem_bundle(pem).ok();
            found
                .filter(|it| !it.is_empty())
                .ok_or(SetupError::NoAuthorities(setting))
        };
        let mut all = Vec::new();
        if let Some(path) = &self.ca_file {
            let pem = std::fs::read(path)
                .map_err(|error| SetupError::ReadAuthorities(path.clone(), error))?;
            all.extend(certificates(&pem, "--feed-ca-file")?);
        }
        if let Some(pem) = &self.ca {
            all.extend(certificates(
                pem.as_bytes(),
                "--feed-ca (the chart's calendars.ca)",
            )?);
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: Options,
    }

    fn options(flags: &[&str]) -> Result<Options, clap::Error> {
        Flags::try_parse_from(["operator"].iter().chain(flags)).map(|it| it.options)
    }

    #[test]
    fn authorities_are_pem_text_or_an_error() {
        let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let count = |pem: &str| {
            Ok::<_, SetupError>(options(&["--feed-ca", pem]).unwrap().authorities()?.len())
        };
        assert_eq!(count(&issued.cert.pem().repeat(2)).unwrap(), 2);
        assert!(matches!(
            count("LS0tLS1CRUdJTg=="),
            Err(SetupError::NoAuthorities(_))
        ));
    }

    #[test]
    fn a_bad_setting_is_refused_with_the_form_that_it_takes() {
        for (flag, value, advice) in [
            ("--feed-refresh", "0s", "such as 90s or 15m"),
            ("--feed-proxy", "proxy.example:3128", "such as http://"),
            ("--feed-allow-host", "lms.example:443", "no scheme or port"),
        ] {
            let refusal = options(&[flag, value]).unwrap_err().to_string();
            assert!(refusal.contains(advice), "{refusal}");
        }
    }
}
