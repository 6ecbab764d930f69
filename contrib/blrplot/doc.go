// Package blrplot draws the models of package blr with gonum.org/v1/plot.
//
// Most pictures come in two forms. A helper returns a finished [plot.Plot],
// with labels and a legend beside the data. A plotter is one layer, to be
// styled through its fields and added to a plot of your own.
//
//	picture                            helper            plotter
//	the mean and its bands             PlotBands         Band
//	functions from a distribution      PlotDraws         Draws
//	two parameters together            PlotContours      Contours
//	coefficients with intervals        PlotCoefficients  Coefficients
//	residuals of held-out predictions  PlotResiduals     Residuals
//	coverage of their intervals        PlotCalibration   Calibration
//	probabilities against outcomes     PlotReliability
//	the fields that matter most        PlotImportance
//	a number's effect in a table       PlotEffect        Band
//	the effects of a label's levels    PlotEffect        Coefficients
//	a time's trend and its cycles      PlotComponents    Band
//	the reasons for one prediction     PlotExplanation
//	the same, from its parts           PlotWaterfall
//	a history and its forecast         PlotForecast      Band
//
// A prior is drawn as a posterior is: before any row, [blr.Online.Posterior]
// returns the prior.
//
// # Outcomes
//
// A model of package tabular gives outcomes in place of predictions. The helpers
// [PlotOutcomeForecast], [PlotOutcomeResiduals] and [PlotOutcomeCalibration] take
// those, for any kind of target. So do [NewOutcomeBand], [NewOutcomeMeanBand],
// [NewOutcomeResiduals] and [NewOutcomeCalibration].
//
// # Curves
//
// [Band] and [Draws] are functions of one input. They are evaluated at the
// values in at, in any order, through the bases that made the model's design
// matrix. With no bases, the input is the model's one feature. To draw a slice
// through a model of several inputs, pass a [blr.Basis] that fills in the others.
//
// # PDF and EPS
//
// A helper's plot draws text as outlines in EPS, and in PDF where it is not
// ASCII. EPS has no transparency, so there a translucent colour is drawn as it
// looks on white, and hides the layers that were added before it.
//
// # Errors and limits
//
// Every error wraps one of blr's, such as [blr.ErrShape]. A level is a
// probability strictly between 0 and 1, or else [blr.ErrOption]. A coordinate
// that is NaN or beyond ±1e150 is [blr.ErrNotFinite]. Inputs are never written
// to or kept, and the zero value of a plotter draws nothing.
//
// Plotters clip to the axes, and on a log axis they cut off what is not
// positive. Package plot itself panics on a log axis whose range is not
// positive, so set its Min, and use [Check] where the range comes from data.
package blrplot
