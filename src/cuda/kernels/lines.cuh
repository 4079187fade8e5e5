#pragma once

#include "cells.cuh"
#include "folds.cuh"
#include "line_sizes.h"

namespace tenon::cuda {

/// The items that one team works on. Neighbouring threads read neighbouring columns: members of one
/// team if lines run along rows, or else of different teams.
template <LineTeam kTeam>
struct Line {
  static constexpr int kCount = kTeam.count;
  static constexpr int kTeams = kTeam.threads / kTeam.size;
  static constexpr int kStride = kTeam.along ? 1 : kTeams;

  static int own_team() { return kTeam.along ? threadIdx.x / kTeam.size : threadIdx.x % kTeams; }
  static int member() { return threadIdx.x / kStride % kTeam.size; }

  /// A team that has no line repeats the last, so that it can take part in barriers.
  Line(const LineSizes& sizes, int block, int team) : sizes(sizes) {
    const int teams = sizes.groups * (kTeam.along ? 1 : items_in_row());
    exists = block * kTeams + team < teams;
    group = math::min(block * kTeams + team, teams - 1);
    if constexpr (!kTeam.along) first_column = take_position(group, items_in_row()) * kCount;
  }

  int items_in_row() const { return divide_up(sizes.columns, kCount); }
  int items() const { return kTeam.along ? sizes.depth * items_in_row() : sizes.depth; }
  int length() const { return kTeam.along ? sizes.depth * sizes.columns : sizes.depth; }

  /// An item beyond the end gives the place of the last, so that loads need no branch.
  Cell cell(int item) const {
    const bool inside = item < items();
    int row = inside ? item : items() - 1;
    if constexpr (kTeam.along) {
      if (sizes.depth == 1) return {group, row * kCount, inside};
      const int column = take_position(row, items_in_row()) * kCount;
      return {group * sizes.depth + row, column, inside};
    } else {
      return {group * sizes.depth + row, first_column, inside};
    }
  }

  bool has(const Cell& cell, int element) const {
    return cell.exists && (sizes.columns % kCount == 0 || cell.column + element < sizes.columns);
  }

  LineSizes sizes;
  bool exists;
  int group;
  int first_column = 0;
};

}  // namespace tenon::cuda
