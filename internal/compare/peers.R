# The R side of the comparison, driven by main.go.
#
# Each line of input gets one line of output:
#   TASK N FILE    sets up a task on the N rows in FILE (see table.go)
#   EXPORT N FILE  writes the first N rows of a data set to FILE
#   time SECONDS   repeats the task for about that long; prints its best time
#   report         describes the last fit
#   csv NAME FILE  writes a small table to FILE, with the target last
#   mgcv N FILE    fits the first N rows in FILE, predicts the rest (models.go)

# A task is a list of fits, which are functions and of which the fastest
# counts, and a function to report on what one of them returns.
mixed <- function(fitter, parts = lme4_parts) {
  function(table) {
    factors <- paste0("f", seq_len(ncol(table) - 2))
    names(table) <- c("y", "x", factors)
    table[factors] <- lapply(table[factors], factor)
    model <- reformulate(c("x", sprintf("(1 | %s)", factors)), "y")
    list(
      fits = list(function() fitter(model, table)),
      report = function(fit) {
        found <- parts(fit)
        variances <- unlist(found$variances[factors])
        sprintf(
          "variances %s, noise %.5f, effect %.6f +/- %.6f",
          paste(sprintf("%.5f", variances), collapse = " "),
          sigma(fit)^2, found$effects[["x"]], sqrt(found$covariance["x", "x"])
        )
      }
    )
  }
}

lme4_parts <- function(fit) {
  list(
    variances = lme4::VarCorr(fit), effects = lme4::fixef(fit),
    covariance = vcov(fit)
  )
}

by_lmer <- mixed(function(model, table) {
  lme4::lmer(model, table, control = lme4::lmerControl(calc.derivs = FALSE))
})

correlated <- function(table) {
  names(table) <- c("y", "x", "user")
  table$user <- factor(table$user)
  control <- lme4::lmerControl(calc.derivs = FALSE)
  list(
    fits = list(function() {
      lme4::lmer(y ~ x + (x | user), table, control = control)
    }),
    report = function(fit) {
      found <- lme4::VarCorr(fit)$user
      sprintf(
        "SDs %.5f %.5f, correlation %.5f, noise %.5f", sqrt(found[1, 1]),
        sqrt(found[2, 2]), cov2cor(found)[1, 2], sigma(fit)^2
      )
    }
  )
}

by_glmer <- mixed(function(model, table) {
  control <- lme4::glmerControl(calc.derivs = FALSE)
  lme4::glmer(model, table, binomial, control = control)
})

by_glmmtmb <- function(table) {
  loadNamespace("glmmTMB") # before the clock starts
  mixed(
    function(model, table) glmmTMB::glmmTMB(model, table, binomial),
    function(fit) lapply(lme4_parts(fit), `[[`, "cond")
  )(table)
}

spline_terms <- function(fields, k) {
  sprintf("s(%s, bs = 'cr', k = %d)", fields, k)
}

smooths <- function(table) {
  model <- reformulate(spline_terms(names(table)[-1], 20), names(table)[1])
  fits <- list(
    function() mgcv::gam(model, data = table, method = "REML"),
    function() mgcv::bam(model, data = table, method = "fREML"),
    function() mgcv::bam(model, data = table, discrete = TRUE)
  )
  list(
    # On more rows than these, a method is far behind the next.
    fits = fits[nrow(table) <= c(1e3, 1e5, Inf)],
    report = function(fit) {
      first <- predict(fit, table[1, ], se.fit = TRUE)
      sprintf(
        "noise %.5f, first row %.5f +/- %.5f, by %s%s",
        fit$sig2, first$fit, first$se.fit,
        if (is.null(fit$dinfo)) "" else "discrete ", class(fit)[1]
      )
    }
  )
}

logistic <- function(table) {
  model <- reformulate(spline_terms(names(table)[-1], 20), names(table)[1])
  list(
    fits = list(function() mgcv::bam(model, binomial, table, discrete = TRUE)),
    report = function(fit) {
      first <- predict(fit, table[1, ], se.fit = TRUE)
      ends <- plogis(qnorm(c(0.025, 0.975), first$fit, first$se.fit))
      sprintf("the first row's probability is %.5f to %.5f", ends[1], ends[2])
    }
  )
}

# All the series would take minutes, so every 20th is timed, and scaled up.
by_ets <- function(table) {
  loadNamespace("forecast") # before the clock starts
  all <- split(table, table[[2]])
  timed <- all[seq(1, length(all), by = 20)]
  predict_one <- function(rows) {
    fit <- forecast::ets(ts(rows[[1]], frequency = rows[[3]][1]))
    tail(forecast::forecast(fit, h = rows[[4]][1], level = 95)$mean, 1)
  }
  list(
    fits = list(function() vapply(timed, predict_one, 0)),
    scale = length(all) / length(timed),
    report = function(ends) sprintf("the first series ends at %.0f", ends[1])
  )
}

tasks <- list(
  m3 = by_ets,
  insteval = by_lmer, crossed = by_lmer, items = by_lmer, million = by_lmer,
  smooths = smooths,
  glmer = by_glmer, glmmtmb = by_glmmtmb, logistic = logistic,
  correlated = correlated
)

# Each input is a smooth with as many knots, up to 20, as its distinct values
# and the number of rows allow. With fewer than 3 it is a line, as a dummy is.
additive <- function(table, n) {
  train <- table[seq_len(n), ]
  inputs <- head(names(table), -1)
  distinct <- lengths(lapply(train[inputs], unique))
  k <- pmin(20, distinct, 1 + (n - 2) %/% length(inputs))
  terms <- ifelse(k < 3, inputs, spline_terms(inputs, k))
  model <- reformulate(terms, tail(names(table), 1))
  time <- system.time(fit <- mgcv::gam(model, data = train, method = "REML"))
  pred <- predict(fit, table[-seq_len(n), ], se.fit = TRUE)
  scale <- sqrt(pred$se.fit^2 + fit$sig2)
  c(time[["elapsed"]], rbind(pred$fit, scale, fit$df.residual))
}

targets <- c(
  mtcars = "mpg", trees = "Volume", stackloss = "stack.loss",
  swiss = "Fertility", airquality = "Ozone", iris = "Sepal.Length",
  cars = "dist", faithful = "eruptions", quakes = "mag",
  LifeCycleSavings = "sr", Boston = "medv", birthwt = "bwt", cats = "Hwt"
)

small_table <- function(name) {
  found <- new.env()
  data(list = name, package = c("datasets", "MASS"), envir = found)
  table <- na.omit(found[[name]])
  if (name == "birthwt") {
    table$low <- NULL # it is the target, cut at 2.5 kg
    table$race <- c("white", "black", "other")[table$race]
  }
  table[c(setdiff(names(table), targets[[name]]), targets[[name]])]
}

exports <- list(
  export_insteval = function() {
    ratings <- lme4::InstEval
    codes <- data.matrix(ratings[c("service", "s", "d", "dept")]) - 1
    cbind(ratings$y, codes)
  }
)

read_table <- function(path, n) {
  values <- readBin(path, "double", file.size(path) / 8, endian = "little")
  as.data.frame(matrix(values, nrow = n))
}

best_time <- function(run, seconds) {
  times <- numeric()
  while (sum(times) < seconds) {
    times <- c(times, system.time(fit <- run())[["elapsed"]])
  }
  list(seconds = min(times), fit = fit)
}

say <- function(line) {
  writeLines(as.character(line))
  flush(stdout())
}

main <- function() {
  lapply(c("lme4", "mgcv"), loadNamespace)
  say(sprintf(
    "R %s, lme4 %s, mgcv %s, Matrix %s, %s", getRversion(),
    packageVersion("lme4"), packageVersion("mgcv"),
    packageVersion("Matrix"), basename(extSoftVersion()[["BLAS"]])
  ))
  input <- file("stdin", "r")
  on.exit(close(input))
  while (length(line <- readLines(input, 1)) > 0) {
    words <- strsplit(line, " ", fixed = TRUE)[[1]]
    name <- words[1]
    number <- if (name != "csv") as.numeric(words[2])
    path <- paste(words[-(1:2)], collapse = " ")
    if (name == "time") {
      timed <- lapply(task$fits, best_time, number)
      last <- timed[[which.min(vapply(timed, `[[`, 0, "seconds"))]]
      say(prod(last$seconds, task$scale))
    } else if (name == "report") {
      say(task$report(last$fit))
    } else if (name == "csv") {
      write.csv(small_table(words[2]), path, row.names = FALSE)
      say("ready")
    } else if (name == "mgcv") {
      values <- additive(read.csv(path, header = FALSE), number)
      say(sprintf("[%s]", toString(sprintf("%.17g", values))))
    } else if (name %in% names(exports)) {
      rows <- exports[[name]]()[seq_len(number), ]
      writeBin(as.double(rows), path, endian = "little")
      say("ready")
    } else {
      task <- tasks[[name]](read_table(path, number))
      say("ready")
    }
  }
}

main()
