# The R side of the speed comparison, driven by main.go.
#
# Each line of input gets one line of output:
#   TASK N FILE    sets up a task on the N rows in FILE (see table.go)
#   EXPORT N FILE  writes the first N rows of a data set to FILE
#   time SECONDS   repeats the task for about that long; prints its best time
#   report         describes the last fit

# A task is a list of two functions: fit(), and report() of what that returns.
mixed <- function(table) {
  factors <- paste0("f", seq_len(ncol(table) - 2))
  names(table) <- c("y", "x", factors)
  table[factors] <- lapply(table[factors], factor)
  model <- reformulate(c("x", sprintf("(1 | %s)", factors)), "y")
  control <- lme4::lmerControl(calc.derivs = FALSE)
  list(
    fit = function() lme4::lmer(model, table, control = control),
    report = function(fit) {
      variances <- unlist(lme4::VarCorr(fit)[factors])
      sprintf(
        "variances %s, noise %.5f, effect %.6f +/- %.6f",
        paste(sprintf("%.5f", variances), collapse = " "),
        sigma(fit)^2, lme4::fixef(fit)[["x"]], sqrt(vcov(fit)["x", "x"])
      )
    }
  )
}

tasks <- list(insteval = mixed, crossed = mixed, million = mixed)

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

best_time <- function(task, seconds) {
  times <- numeric()
  while (sum(times) < seconds) {
    times <- c(times, system.time(fit <- task$fit())[["elapsed"]])
  }
  list(seconds = min(times), fit = fit)
}

say <- function(line) {
  writeLines(as.character(line))
  flush(stdout())
}

main <- function() {
  loadNamespace("lme4")
  say(sprintf(
    "R %s, lme4 %s, Matrix %s, %s", getRversion(), packageVersion("lme4"),
    packageVersion("Matrix"), basename(extSoftVersion()[["BLAS"]])
  ))
  input <- file("stdin", "r")
  on.exit(close(input))
  while (length(line <- readLines(input, 1)) > 0) {
    words <- strsplit(line, " ", fixed = TRUE)[[1]]
    name <- words[1]
    number <- as.numeric(words[2])
    path <- paste(words[-(1:2)], collapse = " ")
    if (name == "time") {
      last <- best_time(task, number)
      say(last$seconds)
    } else if (name == "report") {
      say(task$report(last$fit))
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
