//! A figure in a page: its selectors, and a place for the plots of each view.

use itertools::Itertools;
use maud::{Markup, html};

use super::Document;
use super::parts::definitions;
use crate::plot::PlotGroup;

impl Document {
    /// Stores a figure's plots and gives its markup, which is empty if it has none.
    pub(super) fn figure(&mut self, figure: PlotGroup) -> Markup {
        let Some(first) = figure.first() else { return Markup::default() };
        let options = |selector: usize| figure.views.iter().map(move |view| view.picks[selector]).unique();
        let markup = html! {
            figure.card id=(figure.name) {
                header {
                    h3 { (figure.title) }
                    @for (at, label) in figure.selectors.iter().enumerate().filter(|&(at, _)| options(at).count() > 1) {
                        div.selector role="radiogroup" aria-label=(label) {
                            span { (label) }
                            @for option in options(at) {
                                label {
                                    input type="radio" name={ (figure.name) "-" (at) } value=(option)
                                        checked[first.picks[at] == option] autocomplete="off";
                                    span { (option) }
                                }
                            }
                        }
                    }
                }
                div.plots {}
                @for view in &figure.views {
                    div.view data-picks=(view.picks.join("|")) data-item=(self.store.add(&view.plots))
                        hidden[view.picks != first.picks] {
                        @if !view.note.is_empty() { p.note { (view.note) } }
                        (definitions(&view.terms))
                    }
                }
            }
        };
        self.figures.push(figure);
        markup
    }
}
